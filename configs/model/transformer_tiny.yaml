# The tiny model of Wu and others (2021), for Multi30k.
name: transformer
d_model: 128
d_ff: 256
heads: 4
encoder_layers: 4
decoder_layers: 4
dropout: 0.3
norm: post
positions: sinusoidal
activation: relu
output_bias: false
mimetic_init: false
