# @package _global_
# The same recipe in the other direction. We know of no published score for it.
defaults:
  - multi30k_en_de
  - override /data: multi30k_de_en
  - _self_

score:
  published_bleu: null
  published_for: null
