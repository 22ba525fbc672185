# @package _global_
defaults: [base, _self_]

variant: table3-C_layers_2
model:
  encoder_layers: 2
  decoder_layers: 2
score:
  published_bleu: 23.7
