# WMT17 (Bojar and others, 2017).
hub: wmt/wmt17
hub_config: zh-en
source_lang: zh
target_lang: en
