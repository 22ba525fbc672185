# IWSLT17 (Cettolo and others, 2017). Its main branch is a script, so this reads the Parquet one.
hub: IWSLT/iwslt2017
hub_revision: refs/convert/parquet
hub_files: iwslt2017-zh-en/{split}/*.parquet
decode_entities: true
source_lang: zh
target_lang: en
