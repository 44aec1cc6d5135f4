# conda env create -f environment.yml && conda activate ukernel && ukernel lab
name: ukernel
channels:
  - conda-forge
dependencies:
  - python>=3.11,<3.14
  - graphviz
  - ipykernel>=6.29
  - ipywidgets>=8.1
  - jupyterlab>=4.2
  - nbval>=0.11
  - numpy>=2.0
  - pygments>=2.17
  - python-graphviz>=0.20
  - pip
  - pip:
      - .
