"""What the pages share: navigation, state, widgets and charts. It only calls the library."""
