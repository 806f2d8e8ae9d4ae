apiVersion: v2
name: baseline
version: 0.1.0
