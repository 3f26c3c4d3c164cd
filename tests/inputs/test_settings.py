import pytest

from flows import SettingsError
from tasks.settings.loading import load_settings

DATA = '[data]\nlabelled = "train.csv"\n'


def loaded(tmp_path, text):
    (path := tmp_path / "p.toml").write_bytes(text.encode())
    return load_settings(path)


def test_settings_as_people_type_them(tmp_path):
    clean = loaded(
        tmp_path,
        '[data]\nlabelled = "a/b.csv"\ngroups = ["пациент"]\npositive = "1"\n[folds]\nmethod = '
        '"round-robin"\ncount = 4',
    )
    typed = (
        "\ufeff[Data]\r\n  Labelled = 'a\\b.csv '\r\nGROUPS = 'пациент'\r\npositive = 1\r\n"
        "[folds]\r\nmethod = 'Round_Robin'\r\ncount = '4'"
    )
    assert loaded(tmp_path, typed) == clean and clean.data.labelled == f"{tmp_path}/a/b.csv"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (DATA + "lable = 'x'", r"data\.lable: unknown setting\. Did you mean 'label'"),
        (DATA + "count = 3", r"Did you mean 'folds\.count'"),
        (DATA + "[fold]\ncount = 3", "Did you mean 'folds'"),
        ("seed = 1", "data: is required"),
        (
            DATA + "[folds]\ncount = 1\n[labels]\nprecision = 95",
            r"(?s)labels\.precision.*folds\.count",
        ),
        (DATA + "[folds]\ncount = 1000000", "less than or equal to 100"),
        (DATA + "[labels]\nprecision = 0,9", "line 4.*decimal point"),
        (DATA + "[training]", r"needs data\.label"),
        (DATA + "encoding = 'zip'", "not a text encoding"),
        (DATA + "[schedule]\ncron = '61 * * * *'", r"schedule\.cron"),
        (DATA + "[schedule]\ncron = '0 3 * * *'\ntimezone = 'Mars/Base'", r"schedule\.timezone"),
    ],
)
def test_a_mistake_is_named(tmp_path, text, message):
    with pytest.raises(SettingsError, match=message):
        loaded(tmp_path, text)


@pytest.mark.parametrize("secret", ["hunter2", "hunter2/more"])
def test_credentials_in_an_address_are_refused_and_not_repeated(tmp_path, secret):
    with pytest.raises(SettingsError, match="without credentials") as refusal:
        loaded(tmp_path, f'[data]\nlabelled = "s3://key:{secret}@bucket/train.csv"')
    assert "hunter2" not in str(refusal.value)


def test_a_path_keeps_its_decomposed_accents_but_a_name_does_not(tmp_path):
    apart = "cafe\u0301"
    text = f'[data]\nlabelled = "{apart}.csv"\nimages = "{apart}/{{id}}"\nlabel = "{apart}"'
    data = loaded(tmp_path, text).data
    assert data.labelled == f"{tmp_path}/{apart}.csv" and data.images == f"{apart}/{{id}}"
    assert data.label == "caf\u00e9"


def test_an_unquoted_name_keeps_its_trailing_zero(tmp_path):
    settings = loaded(tmp_path, DATA + "positive = 1.10\nmax_unusable = 0.10")
    assert settings.data.positive == "1.10" and settings.data.max_unusable == 0.1


SCORES = {"scores": {"labelled": {"column": "p"}, "unlabelled": {"column": "p"}}}
BOXES = {"detections": {"labelled": "a.json", "unlabelled": "b.json"}}


@pytest.mark.parametrize(
    ("kind", "idle"),
    [
        (BOXES, {"cutoffs": {"grid": 10}}),
        (BOXES, {"labels": {"agreement": 1.0}}),
        (BOXES, {"review": {"suspects": 5}}),
        (SCORES, {"labels": {"incomplete": "keep"}}),
        ({}, {"labels": {"precision": 0.9}}),
        ({}, {"drift": {"fail_above": 0.1}}),
    ],
)
def test_a_setting_that_would_do_nothing_is_refused(kind, idle):
    given = {"data": {"labelled": "a.csv", "unlabelled": "b.csv", "label": "y", "id": "id"}} | kind
    assert load_settings(given)
    with pytest.raises(SettingsError, match=rf"{next(iter(idle))}.* does nothing without"):
        load_settings(given | idle)


def test_allow_takes_only_known_codes():
    with pytest.raises(SettingsError, match="Did you mean 'in-sample'"):
        load_settings({"allow": "in_sample", "data": {"labelled": "a.csv"}})
