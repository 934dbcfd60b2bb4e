package memory

// OfText estimates what YAML or JSON takes once it is decoded into maps. The number of its elements counts for far more
// than its length: a map of one short key takes 350 bytes.
func OfText[T string | []byte](text T) int64 {
	const perElement = 96
	size := int64(len(text))
	for i := range len(text) {
		switch text[i] {
		case ':', ',', '{', '[', '\n':
			size += perElement
		case 'n': // A string in JSON may hold YAML.
			if i > 0 && text[i-1] == '\\' {
				size += perElement
			}
		}
	}
	return size
}

// OfValue returns about what a decoded JSON value takes.
func OfValue(value any) int64 {
	size := int64(16)
	switch v := value.(type) {
	case map[string]any:
		size += max(336, 64*int64(len(v)))
		for key, member := range v {
			size += int64(len(key)) + OfValue(member)
		}
	case []any:
		for _, member := range v {
			size += 16 + OfValue(member)
		}
	case string:
		size += int64(len(v))
	}
	return size
}
