from pathbayes.cli.main import main

main()
