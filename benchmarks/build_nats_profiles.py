"""Profile NATS-Bench's three datasets: `python benchmarks/build_nats_profiles.py DATA_FOLDER`.

The pack has no results. Imported ones take these profiles by the name of their dataset.
"""

import sys
from pathlib import Path

from headstart import profile
from headstart.knowledge.pack import FOLDER, Pack
from headstart.knowledge.records import Dataset
from headstart.papers.nats.space import NatsSpace

CREDIT = "Measured by the headstart project on small samples of each dataset."
DATASETS = {
    "cifar10": ("cifar10", "Photographs of 10 kinds of animal and vehicle", "Krizhevsky 2009"),
    "cifar100": ("cifar100", "Photographs of 100 kinds of object", "Krizhevsky 2009"),
    "ImageNet16-120": (
        "imagenet16_120",
        "Tiny photographs of 120 kinds of animal",
        "Deng et al. 2009; Chrabaszcz et al. 2017",
    ),
}


def main(data):
    datasets = tuple(
        Dataset(
            name=name,
            fingerprint=f"nats-tss/{name}",
            family=name.casefold(),
            description=description,
            attributes={"task": "image classification", "modality": "image", "credit": credit},
            profile=profile(data / f"benchmarks/image_samples/{file}.npz"),
        )
        for name, (file, description, credit) in DATASETS.items()
    )
    Pack(FOLDER / "nats-tss.parquet", 1, NatsSpace.name, NatsSpace.version, CREDIT, datasets).write([])


if __name__ == "__main__":
    main(Path(sys.argv[1]))
