size: {small: 1}
