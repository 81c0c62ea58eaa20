"""What describes a class: words, cartoons, photos and text, and their fusion."""
