import sys

from yolo_ped.cli.main import main

if __name__ == "__main__":
    sys.exit(main())
