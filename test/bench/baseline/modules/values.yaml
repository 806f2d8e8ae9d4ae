baselineEnabled: true
