# @package _global_
# The IWSLT14 recipe, on raw cased text. We know of no published score for it.
defaults:
  - iwslt14_de_en
  - override /data: iwslt17_de_en
  - _self_

score:
  tokenized: null
  published_bleu: null
  published_for: null
