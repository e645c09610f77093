from pathlib import Path

from setuptools import find_packages, setup

COMMANDS = ["convert", "train", "inspect", "eval", "drive", "practice", "export", "service"]
TENSORFLOW = ">=2.22.1,<2.23"
EXPORT = ["ai-edge-litert>=2.0", "onnx>=1.18", "onnxruntime>=1.22", "tf2onnx>=1.17"]
DALI = ["nvidia-dali-cuda120>=2.0; sys_platform == 'linux'"]

setup(
    name="bcnet",
    version="0.1.0",
    description="Turn recorded driving into a network that steers",
    long_description=Path("README.md").read_text(encoding="utf-8"),
    long_description_content_type="text/markdown",
    python_requires=">=3.11",
    packages=find_packages(include=["bcnet*"]),
    package_data={"bcnet": ["py.typed", "report/templates/*"]},
    install_requires=[
        f"tensorflow{TENSORFLOW}",
        "keras>=3.16,<4",
        "numpy>=2.2,<3",
        "absl-py>=2.1",
        "pillow>=11",
        "av>=14",
        "filelock>=3.20",
        "google-crc32c>=1.6",
        "h5py>=3.11",
        "jinja2>=3.1",
        "matplotlib>=3.9",
        "platformdirs>=4",
        "protobuf",
        "psutil>=6",
        "simplejpeg>=1.8",
        "tqdm>=4.66",
        "websockets>=15",
        "xxhash>=3.5",
    ],
    extras_require={
        "gpu": [f"tensorflow[and-cuda]{TENSORFLOW}"],
        "dali": DALI,
        "export": EXPORT,
        "benchmark": ["torch>=2.8", *DALI],
        "test": [
            "hypothesis",
            "mypy",
            "playwright",
            "pytest",
            "pytest-xdist",
            "ruff",
            "setuptools>=70.1",
            "tensorboard",
            *EXPORT,
            *DALI,
        ],
    },
    entry_points={"console_scripts": [f"bcnet-{name}=bcnet.cli.{name}:main" for name in COMMANDS]},
)
