"""Save a model that has only `pytorch_model.bin` as an encoder. Run it only if you trust it."""

from transformers import AutoModel, AutoTokenizer

name = "emilyalsentzer/Bio_ClinicalBERT"
AutoModel.from_pretrained(name).save_pretrained("clinical")
# Without tokenizer_config.json, Transformers would lower-case the texts of a cased model too.
vocabulary = AutoTokenizer.from_pretrained(name).get_vocab()
is_cased = any(word.isalpha() and word != word.lower() for word in vocabulary)
AutoTokenizer.from_pretrained(name, do_lower_case=not is_cased).save_pretrained("clinical")
