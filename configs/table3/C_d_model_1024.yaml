# @package _global_
defaults: [base, _self_]

variant: table3-C_d_model_1024
model:
  d_model: 1024
score:
  published_bleu: 26.0
