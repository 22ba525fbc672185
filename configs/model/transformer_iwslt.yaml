# fairseq's model for IWSLT.
name: transformer
d_model: 512
d_ff: 1024
heads: 4
encoder_layers: 6
decoder_layers: 6
dropout: 0.3
norm: post
positions: sinusoidal
activation: relu
output_bias: false
mimetic_init: false
