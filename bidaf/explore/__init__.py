"""The local page behind `bidaf explore`. It uses only what `bidaf` exports."""
