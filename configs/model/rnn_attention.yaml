# A bidirectional GRU encoder and attention (Bahdanau and others, 2015), sized by the recipe.
name: rnn_attention
