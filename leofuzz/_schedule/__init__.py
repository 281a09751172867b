"""The paper's method: MES in mes.py, CEE in cee.py, and the scheduler that applies both."""
