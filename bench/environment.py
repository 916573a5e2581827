"""Which values of environment variables may be shown, and the removal of all others from a message."""

import json
import os
import re
from collections.abc import Callable, Iterator, Mapping
from functools import lru_cache
from urllib.parse import quote, unquote

# The variables that change speed, which a build records. The environment as a whole is never stored.
SPEED_VARIABLES = (
    *("OMP_NUM_THREADS", "OMP_PROC_BIND", "OMP_PLACES", "OMP_WAIT_POLICY", "OMP_SCHEDULE", "OMP_DYNAMIC"),
    *("GOMP_CPU_AFFINITY", "GOMP_SPINCOUNT", "KMP_AFFINITY", "KMP_BLOCKTIME"),
    *("MKL_NUM_THREADS", "MKL_DYNAMIC", "MKL_ENABLE_INSTRUCTIONS", "MKL_CBWR", "OPENBLAS_CORETYPE"),
    *("ATEN_CPU_CAPABILITY", "ONEDNN_MAX_CPU_ISA", "DNNL_MAX_CPU_ISA", "LRU_CACHE_CAPACITY"),
    *("ONEDNN_DEFAULT_FPMATH_MODE", "DNNL_DEFAULT_FPMATH_MODE", "ONEDNN_PRIMITIVE_CACHE_CAPACITY"),
    *("LD_PRELOAD", "DYLD_INSERT_LIBRARIES", "MALLOC_CONF", "GLIBC_TUNABLES", "THP_MEM_ALLOC_ENABLE"),
    *("MALLOC_ARENA_MAX", "MALLOC_MMAP_THRESHOLD_", "MALLOC_TRIM_THRESHOLD_", "MALLOC_TOP_PAD_"),
    *("PYTORCH_ALLOC_CONF", "PYTORCH_CUDA_ALLOC_CONF", "PYTORCH_MPS_FAST_MATH", "PYTORCH_MPS_PREFER_METAL"),
    *("CUDA_LAUNCH_BLOCKING", "NVIDIA_TF32_OVERRIDE", "TORCH_ALLOW_TF32_CUBLAS_OVERRIDE"),
)
# By whole name, since a prefix such as TORCH_ also begins the names of tokens and of servers' addresses.
_SETTINGS = {
    *SPEED_VARIABLES,
    *("PATH", "PYTHONPATH", "LD_LIBRARY_PATH", "DYLD_LIBRARY_PATH", "PYTHONMALLOC", "PYTHONHASHSEED"),
    *("OMP_STACKSIZE", "KMP_HW_SUBSET", "KMP_LIBRARY", "MKL_THREADING_LAYER", "CUBLAS_WORKSPACE_CONFIG"),
    *("ONEDNN_VERBOSE", "DNNL_VERBOSE", "ONEDNN_CPU_ISA_HINTS", "DNNL_CPU_ISA_HINTS"),
    *("TORCH_LOGS", "TORCH_CUDA_ARCH_LIST", "PYTORCH_ROCM_ARCH", "CUDA_VISIBLE_DEVICES"),
    *("CUDA_MODULE_LOADING", "TORCHINDUCTOR_MAX_AUTOTUNE_GEMM_BACKENDS"),
    "PYTEST_CURRENT_TEST",  # the name of a benchmark
}
FRAGMENT = 8  # characters: so much of a value is recognised, and less tells little of a token
PHRASE = 16  # characters: so much of a value is no coincidence, even if it is made of words
SHORTEST = 4  # characters: a shorter value is in every message by chance

_FLAG = re.compile(r"|\d{1,3}|true|false|yes|no|on|off|none|auto|default", re.IGNORECASE)
_NUMBER = re.compile(r"(?=.{1,15}$)-?\d{1,9}([.,]\d{1,6})*(e-?\d\d?|[kmg]i?b?)?", re.IGNORECASE)
_WORD = re.compile(r"([A-Z]?[a-z]{1,11}|[A-Z]{1,11})(8|16|32|64)?")
# Such a name shows nothing to be harmless. It only marks a number or a word as a PIN or a password.
_CREDENTIAL = re.compile(
    r"(token|secret|pass(word|wd|phrase)?|credentials?|key|auth|_pw|_pwd|(\b|_)(pat|pin))(_|$)", re.IGNORECASE
)
_URL_USER = re.compile(r"(?:(?<=\w://)[^\s/]+|(?<=\w:/)[^\s/:]*:[^\s/]+)(?=@)")  # a Path keeps one slash
_FIELD = re.compile(r"""\b(\w+)["']?\s*[=:]\s*["']?([^\s"'&;,]+)""")  # of a connection string, or of JSON
_OPTION = re.compile(r"""--([\w-]+)\s+["']?([^\s"'&;-][^\s"'&;]*)""")  # of a command, with its value

_remembered = set(os.environ.items())  # a kernel may remove a variable before it quotes it


def is_harmless(name: str, value: str) -> bool:
    """Whether it is a flag, a plain number, or a known setting of torch, its libraries or the loader."""
    is_number = _NUMBER.fullmatch(value) and not _CREDENTIAL.search(name)
    is_setting = name in _SETTINGS and not _URL_USER.search(value)
    return bool(is_setting or _FLAG.fullmatch(value) or is_number)


def set_differently(name: str) -> str:
    """All that a comparison says of a variable whose values it may not show."""
    return f"{name} is set differently."


def remember(variables: Mapping[str, str]) -> None:
    """Has `hide` treat these like this process's own variables from now on."""
    _remembered.update(variables.items())


def remember_credentials(command: str) -> None:
    """Those that a shell command sets for itself, as in `API_TOKEN=... make` or `--token ...`."""
    found = (*_FIELD.findall(command), *_OPTION.findall(command))
    named = ((name.replace("-", "_"), value) for name, value in found if not value.startswith("$"))
    _remembered.update((name, value) for name, value in named if _CREDENTIAL.search(name))


def hide_passwords(text: str) -> str:
    """Without the user and password of any URL, since a token may stand as either."""
    return _URL_USER.sub("***", text)


def hide(text: str) -> str:
    """Puts $NAME in place of a variable's value, or of a part of it. Words and paths stay."""
    return hider()(text)


def hider() -> Callable[[str], str]:
    """`hide` for many texts, with the variables as they are now."""
    return _hider_for(frozenset({*_remembered, *os.environ.items()}))


@lru_cache(maxsize=1)
def _hider_for(variables: frozenset[tuple[str, str]]) -> Callable[[str], str]:
    return lru_cache(maxsize=4096)(_Hider(variables).hide)  # a history repeats its messages every night


class _Hider:
    def __init__(self, variables: frozenset[tuple[str, str]]) -> None:
        self._whole: dict[str, tuple[str, bool]] = {}  # its variable, and whether it is called a credential
        self._words: list[tuple[str, str]] = []
        for name, value in sorted(variables):
            if is_harmless(name, value) or all(map(_is_path, value.split(os.pathsep))):
                continue
            for secret, is_credential in _secrets_in(name, value.strip()):
                if len(secret) < SHORTEST or _FLAG.fullmatch(secret):
                    continue
                if _WORD.fullmatch(secret) and not is_credential:
                    self._words.append((name, secret))
                    continue
                escaped = quote(secret, safe="", errors="replace"), json.dumps(secret)[1:-1]
                for form in (secret, repr(secret)[1:-1], *escaped):
                    if is_credential or form not in self._whole:
                        self._whole[form] = name, is_credential
        self._fragments = {
            value[at : at + FRAGMENT]: name
            for value, (name, _) in self._whole.items()
            for at in range(len(value) - FRAGMENT + 1)
            if len(set(value[at : at + FRAGMENT])) > 2  # a round number, or a rule of dashes, is anyone's
        }

    def hide(self, text: str) -> str:
        parts, done = [], 0
        for start, end, name in sorted(self._found(text), key=lambda span: (span[0], -span[1])):
            if start >= done:
                parts += [text[done:start], f"${name}"]
            done = max(done, end)
        return hide_passwords("".join(parts) + text[done:])

    def _found(self, text: str) -> Iterator[tuple[int, int, str]]:
        for name, word in self._words:  # only after its name, as in a printed environment
            if word in text:
                for match in re.finditer(rf"""\b{re.escape(name)}["']?\s?[=:]\s?["']?({word})\b""", text):
                    yield *match.span(1), name
        for value, (name, is_credential) in self._whole.items():
            if value in text:
                is_certain = is_credential or len(value) >= PHRASE
                alone = "{}" if len(value) >= FRAGMENT else r"(?<![^\W_]){}(?![^\W_])"
                for match in re.finditer(alone.format(re.escape(value)), text):
                    if is_certain or not _is_in_path(text, *match.span()):
                        yield *match.span(), name
            if (first := value[:SHORTEST]) in text:  # someone else may have cut it short
                for match in re.finditer(rf"(?<![^\W_])({re.escape(first)}.{{0,{PHRASE}}}?)\.\.\.", text):
                    if value.startswith(match[1]):
                        yield *match.span(1), name
        start = 0
        while start < len(text):
            last = start
            while text[last : last + FRAGMENT] in self._fragments:
                last += 1
            if last > start:
                part = text[start : (end := last - 1 + FRAGMENT)]
                is_ordinary = len(part) < PHRASE and all(
                    _WORD.fullmatch(piece) or len(piece) < SHORTEST for piece in re.findall(r"[^\W_]+", part)
                )
                if not (is_ordinary or _is_in_path(text, start, end)):
                    yield start, end, self._fragments[part[:FRAGMENT]]
            start = last + 1


def _secrets_in(name: str, value: str) -> Iterator[tuple[str, bool]]:
    """The value, and the passwords inside it, each with whether it is known to be a credential."""
    yield value, bool(_CREDENTIAL.search(name))
    for user in _URL_USER.findall(value):
        _, colon, password = user.partition(":")
        yield from ((form, bool(colon)) for form in (password or user, unquote(password or user)))
    yield from ((field, True) for key, field in _FIELD.findall(value) if _CREDENTIAL.search(key))


def _is_path(value: str) -> bool:
    """Whether it exists, or looks like a missing file below a folder that does."""
    missing = re.fullmatch(r"(/[\w.-]+)/[\w./-]*", value)
    return not value or os.path.lexists(value) or bool(missing and os.path.lexists(missing[1]))


def _is_in_path(text: str, start: int, end: int) -> bool:
    """Whether this part of the text lies in the name of a file or folder that exists."""
    paths = re.finditer(r"(?:[A-Za-z]:)?[/\\][\w./\\+-]*", text)
    path = next((each for each in paths if each.end() >= end - 1), None)
    if path is None or path.start() > start + 2:  # after a quote, or a flag such as -I
        return False
    folder_end = re.compile(r"[/\\]|$").search(text, end - 1, path.end())
    return os.path.lexists(text[path.start() : folder_end.start() if folder_end else path.end()])
