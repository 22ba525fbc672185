# A GRU encoder-decoder that passes one fixed vector (Cho and others, 2014), sized by the recipe.
name: rnn
