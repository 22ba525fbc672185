# @package _global_
defaults: [base, _self_]

variant: table3-C_layers_8
model:
  encoder_layers: 8
  decoder_layers: 8
score:
  published_bleu: 25.5
