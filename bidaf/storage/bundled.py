"""The bundled reader as an export, so that `bidaf ask` need not wait for torch to load.

Its weights and word vectors are stored once, in reader.pt. export.npz has the rest of the export,
and says where they go. Whenever reader.pt changes, run: python -m bidaf.storage.bundled
"""

import numpy as np

from bidaf.storage.runs import BUNDLED

BUNDLED_EXPORT = BUNDLED.with_name("export.npz")
_GATES = 4  # ONNX puts an LSTM's gates in another order, so each is looked for by itself


def bundled_export() -> bytes:
    """The export ends with a digest, so loading it shows if the two files do not match."""
    checkpoint = BUNDLED.read_bytes()
    with np.load(BUNDLED_EXPORT) as stored:
        contents = bytearray(stored["without_weights"])
        for place, source, size in stored["weights"].tolist():
            contents[place : place + size] = checkpoint[source : source + size]
    return bytes(contents)


def remake() -> None:
    from bidaf.storage.checkpoint import Checkpoint
    from bidaf.storage.to_onnx import export

    saved, checkpoint = Checkpoint.load(BUNDLED), BUNDLED.read_bytes()
    contents, weights = bytearray(export(saved)), []
    tensors = saved.model.state_dict().values()
    arrays = [part.numpy() for tensor in tensors for part in tensor.chunk(_GATES)]
    for part in (each.tobytes() for each in [saved.vocabulary.vectors.table, *arrays]):
        if (place := contents.find(part)) >= 0:
            weights.append((place, checkpoint.index(part), len(part)))
            contents[place : place + len(part)] = bytes(len(part))  # zeros take no room
    np.savez_compressed(BUNDLED_EXPORT, without_weights=contents, weights=weights)


if __name__ == "__main__":
    remake()
