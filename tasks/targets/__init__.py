"""What a label can be. Each target proposes candidates, and publishes those that are taken."""
