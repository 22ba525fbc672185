# The Transformer, with its shape left to the recipe.
name: transformer
