# The paper's big model.
name: transformer
d_model: 1024
d_ff: 4096
heads: 16
encoder_layers: 6
decoder_layers: 6
dropout: 0.3
norm: post
positions: sinusoidal
activation: relu
output_bias: false
mimetic_init: false
