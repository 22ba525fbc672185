# The synthetic corpus in data/demo.
train: bundled:demo/train
valid: bundled:demo/valid
test: bundled:demo/test
source_lang: de
target_lang: en
note: |
  This corpus is synthetic, so its score tells nothing about real text. For a real corpus:
    nmt train data.train=corpus/train data.source_lang=de data.target_lang=en train.max_minutes=5
