# The paper's model, at a size that a CPU trains in minutes.
name: transformer
d_model: 128
d_ff: 512
heads: 4
encoder_layers: 3
decoder_layers: 2
dropout: 0.1
norm: post
positions: sinusoidal
activation: relu
output_bias: false
mimetic_init: false
