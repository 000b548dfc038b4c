package identity

import (
	"cmp"
	"maps"
	"slices"
	"strings"
)

// settle works out who is a member from the records alone, never from their order or times.
func (r *Roster) settle() {
	force := r.inForce()
	byMachine := map[Key]Member{}
	for _, hash := range sortedHashes(r.admissions) {
		m := r.admissions[hash].member
		m.Out = r.voidAdmission(hash, force) || slices.ContainsFunc(force, func(v Hash) bool {
			return r.revocations[v].Target == hash
		})
		// A machine that left and was invited again has two admissions; the live one speaks. Of two
		// live ones it is the one above, whose revocation can void the other.
		if earlier, seen := byMachine[m.Machine]; !seen || !m.Out && (earlier.Out || r.Through(earlier.Admission, hash)) {
			byMachine[m.Machine] = m
		}
	}
	r.members = slices.Collect(maps.Values(byMachine))
	label(r.members, func(m *Member) (*string, Key) { return &m.Name, m.Machine })
	label(r.members, func(m *Member) (*string, Key) { return &m.Person, m.PersonKey })
	slices.SortFunc(r.members, func(a, b Member) int {
		return cmp.Or(cmp.Compare(a.Name, b.Name), cmp.Compare(a.Machine.ID(), b.Machine.ID()))
	})
}

// inForce returns the revocations that count. Revocations void one another, so it narrows two sets
// until they stop moving: those that surely stand, and those that may. What stays between the two is
// a dispute, as when two machines revoke each other. Every party to a dispute is out; a revocation
// that a party aimed at a bystander does not count.
func (r *Roster) inForce() []Hash {
	var sure []Hash
	possible := r.standing(sure)
	for next := r.standing(possible); len(next) > len(sure); next = r.standing(possible) {
		sure, possible = next, r.standing(next)
	}
	party := map[Hash]bool{}
	for _, v := range possible {
		if !slices.Contains(sure, v) {
			for _, a := range r.chain(r.revocations[v].By) {
				party[a.member.Admission] = true
			}
		}
	}
	return slices.DeleteFunc(possible, func(v Hash) bool {
		return !slices.Contains(sure, v) && !party[r.revocations[v].Target]
	})
}

// standing returns the revocations that are not void if those in force count.
func (r *Roster) standing(force []Hash) []Hash {
	return slices.DeleteFunc(sortedHashes(r.revocations), func(v Hash) bool {
		by := r.revocations[v].By
		return r.dropped(v, by, force) || r.voidAdmission(by, force)
	})
}

// voidAdmission reports whether any link from the founder to this admission was dropped.
func (r *Roster) voidAdmission(admission Hash, force []Hash) bool {
	return slices.ContainsFunc(r.chain(admission), func(a admitted) bool {
		return r.dropped(a.member.Admission, a.member.Inviter, force)
	})
}

// dropped reports whether a revocation of the record's author leaves the record out. A machine
// that leaves cannot list its own leaving, so that one is exempt.
func (r *Roster) dropped(record, author Hash, force []Hash) bool {
	return slices.ContainsFunc(force, func(hash Hash) bool {
		v := r.revocations[hash]
		return hash != record && v.Target == author && !slices.Contains(v.Keep, record)
	})
}

// label adds a suffix to each label that a current member with another key also has.
func label(members []Member, field func(*Member) (*string, Key)) {
	holders := map[string][]string{}
	for i := range members {
		if name, key := field(&members[i]); !members[i].Out {
			holders[strings.ToLower(*name)] = append(holders[strings.ToLower(*name)], key.ID())
		}
	}
	for i := range members {
		name, key := field(&members[i])
		rivals := holders[strings.ToLower(*name)]
		if slices.ContainsFunc(rivals, func(id string) bool { return id != key.ID() }) {
			*name = Suffixed(*name, key.ID(), rivals)
		}
	}
}
