# @package _global_
defaults: [base, _self_]

variant: table3-C_d_ff_4096
model:
  d_ff: 4096
score:
  published_bleu: 26.2
