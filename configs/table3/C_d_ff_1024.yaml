# @package _global_
defaults: [base, _self_]

variant: table3-C_d_ff_1024
model:
  d_ff: 1024
score:
  published_bleu: 25.4
