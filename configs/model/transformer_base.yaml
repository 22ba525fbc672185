# The paper's base model.
name: transformer
d_model: 512
d_ff: 2048
heads: 8
encoder_layers: 6
decoder_layers: 6
dropout: 0.1
norm: post
positions: sinusoidal
activation: relu
output_bias: false
mimetic_init: false
