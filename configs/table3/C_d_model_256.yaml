# @package _global_
defaults: [base, _self_]

variant: table3-C_d_model_256
model:
  d_model: 256
score:
  published_bleu: 24.5
