"""The reviewer's answers: saved one by one, or brought back in a sheet."""
