"""The workloads, peers and chart that `pyvcl bench` shares with the project's benchmarks."""
