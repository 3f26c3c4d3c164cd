"""Our vectors of texts are those of sentence-transformers."""

import json

import numpy as np
import pytest

from flows import SettingsError
from tasks.embeddings.embedding import embed_rows
from tasks.engine.runner import Runner
from tasks.engine.store import Store
from tasks.settings.loading import load_settings

pytestmark = pytest.mark.slow
WORDS = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", "query", "apple", "pear", "saw", "axe"]
TEXTS = ["apple", "saw axe", "pear " * 280 + "axe " * 100, " " * 11_000 + "pear saw"]


@pytest.fixture
def library():
    return pytest.importorskip("sentence_transformers", reason="needs the vision extra")


@pytest.fixture
def folder(project, library):
    """A model with a prompt, the maximum as its pooling, a dense layer and normalised vectors."""
    import torch
    import transformers
    from sentence_transformers.sentence_transformer import modules

    torch.manual_seed(0)
    sizes = {"hidden_size": 8, "num_hidden_layers": 1, "num_attention_heads": 1}
    encoder = transformers.BertModel(transformers.BertConfig(vocab_size=len(WORDS), **sizes))
    tokenizer = transformers.BertTokenizer(vocab={word: n for n, word in enumerate(WORDS)})
    for part in (encoder, tokenizer):
        part.save_pretrained(project.folder / "encoder")
    parts = [
        modules.Transformer(str(project.folder / "encoder"), max_seq_length=400),
        modules.Pooling(8, "max"),
        modules.Dense(8, 5),
        modules.Normalize(),
    ]
    model = library.SentenceTransformer(
        modules=parts, prompts={"query": "query "}, default_prompt_name="query"
    )
    model.save(str(project.folder / "model"), create_model_card=False)
    return project.folder / "model"


def our_vectors(project):
    project.rows({"id": range(len(TEXTS)), "text": TEXTS}, text="text")
    rows = project.set(embeddings={"model": "model"}).ingest().rows
    run = Runner(Store(str(project.out)))
    return embed_rows(run, load_settings(project.config), rows, None).matrix()


def edit(path, change):
    path.write_text(json.dumps(change(json.loads(path.read_text()))))


def test_our_vectors_are_the_librarys_and_follow_an_edit_to_any_module(project, folder, library):
    def theirs():
        return library.SentenceTransformer(str(folder), local_files_only=True).encode(TEXTS)

    first = our_vectors(project)
    assert first.shape == (4, 5) and np.allclose(np.linalg.norm(first, axis=1), 1)
    assert np.allclose(first, theirs(), atol=1e-5)

    edit(folder / "1_Pooling/config.json", lambda config: config | {"pooling_mode": "cls"})
    second = our_vectors(project)
    assert np.allclose(second, theirs(), atol=1e-5) and not np.allclose(second, first, atol=0.01)


@pytest.mark.parametrize("side", ["right", "left"])
def test_the_quick_tokenizer_is_used_only_where_it_pads_as_the_library_does(folder, library, side):
    from tasks.embeddings.sentence_network import SentenceNetwork
    from tasks.embeddings.tokens import QuickTokenizer

    edit(folder / "tokenizer_config.json", lambda config: config | {"padding_side": side})
    network = SentenceNetwork(str(folder))
    assert isinstance(network.tokenizer, QuickTokenizer) == (side == "right")
    theirs = library.SentenceTransformer(str(folder), local_files_only=True).encode(TEXTS[:2])
    assert np.allclose(network.vectors(TEXTS[:2]), theirs, atol=1e-5)


def test_a_modules_pickled_weights_are_refused(project, folder):
    (folder / "2_Dense/model.safetensors").rename(folder / "2_Dense/pytorch_model.bin")
    with pytest.raises(SettingsError, match="Pickled"):
        our_vectors(project)


def test_a_module_with_its_own_code_is_refused(project, folder):
    (folder / "own.py").write_text("raise SystemExit")
    edit(folder / "modules.json", lambda listed: [*listed[:3], listed[3] | {"type": "own.Scale"}])
    with pytest.raises(SettingsError, match="without the model's own code"):
        our_vectors(project)


def test_missing_weights_are_refused(project, folder):
    edit(folder / "config.json", lambda config: config | {"num_hidden_layers": 2})
    with pytest.raises(SettingsError, match="lacks some of its weights"):
        our_vectors(project)


def test_a_missing_tokenizer_is_refused(project, folder):
    (folder / "tokenizer.json").unlink()
    with pytest.raises(SettingsError, match="tokenizer"):
        our_vectors(project)
