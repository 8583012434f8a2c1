"""Networks on an ImageNet ResNet: I3D, VTN on ResNet, the LSTM and the pooling designs."""
