from ligase.cli.main import script

script()
