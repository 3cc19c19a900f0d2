from pixhop.cli.app import main

main()
