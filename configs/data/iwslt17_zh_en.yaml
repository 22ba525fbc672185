# IWSLT17 (Cettolo and others, 2017).
# The data set's main branch holds a loading script, so we read the Hub's Parquet conversion instead.
hub: IWSLT/iwslt2017
hub_revision: 9ca48082a7aae6d0a9d18efb292c50eacd10d2e8 # on the branch refs/convert/parquet
hub_files: iwslt2017-zh-en/{split}/*.parquet
decode_entities: true
source_lang: zh
target_lang: en
note: >-
  The test set is the data set's whole test split, with 8,549 pairs. Papers often score only tst2017 or another single
  year, so their scores do not compare with this one.
