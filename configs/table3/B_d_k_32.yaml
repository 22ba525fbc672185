# @package _global_
defaults: [base, _self_]

variant: table3-B_d_k_32
model:
  d_k: 32
score:
  published_bleu: 25.4
