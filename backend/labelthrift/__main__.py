from labelthrift.cli.main import main

main()
