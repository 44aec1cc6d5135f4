# conda env create -f environment.yml && conda activate ukernel && ukernel lab
name: ukernel
channels:
  - conda-forge
dependencies:
  # Binder reads only an exact version here, and otherwise starts from one that is too old.
  - python=3.12
  - graphviz
  - ipykernel>=6.29
  - ipywidgets>=8.1
  - jupyterlab>=4.2
  - nbval>=0.11
  - numpy>=2.0
  - pygments>=2.15
  - python-graphviz>=0.20
  - pip
  - pip:
      - .[c]
