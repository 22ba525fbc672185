# @package _global_
defaults: [base, _self_]

variant: table3-C_layers_4
model:
  encoder_layers: 4
  decoder_layers: 4
score:
  published_bleu: 25.3
