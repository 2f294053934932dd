package engine

import (
	"math"
	"time"
)

const (
	clockRealtime = 0
	lastClock     = 3
	// maxSubscriptions bounds one poll, which has only clocks and three streams to wait for.
	maxSubscriptions = 1024
)

func (in *Instance) readClock(id uint64) uint64 {
	now := int64(in.clock.now(in.Fuel()))
	if id == clockRealtime {
		now += in.clock.wallOffset
	}
	return uint64(now)
}

func clockResolution(in *Instance, args []uint64) uint64 {
	if args[0] > lastClock {
		return errnoInvalid
	}
	littleEndian.PutUint64(in.bytes(args[1], 8), 1)
	return errnoSuccess
}

func clockTime(in *Instance, args []uint64) uint64 {
	if args[0] > lastClock {
		return errnoInvalid
	}
	littleEndian.PutUint64(in.bytes(args[2], 8), in.readClock(args[0]))
	return errnoSuccess
}

type subscription struct {
	userData uint64
	kind     byte
	wait     uint64
}

// poll never waits. Streams are always ready, and a sleep moves the guest's clock.
func poll(in *Instance, args []uint64) uint64 {
	const subscriptionSize, eventSize = 48, 32
	count := args[2]
	if count == 0 || count > maxSubscriptions {
		return errnoInvalid
	}
	in.must(in.Burn(int64(count) * 256))
	encoded, events := in.bytes(args[0], count*subscriptionSize), in.bytes(args[1], count*eventSize)
	subscriptions := make([]subscription, count)
	soonest := uint64(math.MaxUint64)
	for i := range subscriptions {
		subscriptions[i] = in.decodeSubscription(encoded[i*subscriptionSize:])
		soonest = min(soonest, subscriptions[i].wait)
	}
	in.clock.advance(time.Duration(min(soonest, math.MaxInt64)))
	var fired uint32
	for _, s := range subscriptions {
		if s.wait == soonest {
			event := events[fired*eventSize:][:eventSize]
			clear(event)
			littleEndian.PutUint64(event, s.userData)
			event[10] = s.kind
			fired++
		}
	}
	littleEndian.PutUint32(in.bytes(args[3], 4), fired)
	return errnoSuccess
}

func (in *Instance) decodeSubscription(encoded []byte) subscription {
	const kindClock, flagAbsolute = 0, 1
	s := subscription{userData: littleEndian.Uint64(encoded), kind: encoded[8]}
	if s.kind == kindClock {
		if s.wait = littleEndian.Uint64(encoded[24:]); encoded[40]&flagAbsolute != 0 {
			s.wait -= min(s.wait, in.readClock(uint64(littleEndian.Uint32(encoded[16:]))))
		}
	}
	return s
}
