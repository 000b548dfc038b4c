package home

// ample is far more than one message needs, so that other programs are unlikely to use it up meanwhile.
const ample = 64 << 20

// HasRoom reports whether the next write to the folder is very likely to find space. It cannot see a quota.
func (f Folder) HasRoom() bool {
	free, err := FreeSpace(string(f))
	return err == nil && free >= ample && !limitsFileSize()
}
