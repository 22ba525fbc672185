# @package _global_
defaults: [base, _self_]

variant: table3-B_d_k_16
model:
  d_k: 16
score:
  published_bleu: 25.1
