//go:build bench

package openstack_test

import (
	"errors"
	"flag"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"
)

var runs = flag.Int("runs", 3, "the number of trials behind each median")

// A trial is one timing of one way to add servers, in seconds from the signal.
type trial struct{ firstCall, allActive float64 }

// BenchmarkAgainstHeat adds servers through Heat, through Bellows and by calling
// Nova directly, in turns, and prints the medians as Markdown.
func BenchmarkAgainstHeat(b *testing.B) {
	var rows []string
	var heatMemory, bellowsMemory float64
	for _, size := range []int{1, 20} {
		s := newSite(b)
		heat := s.newStack(size)
		if err := s.boot(size, s.tag()); err != nil {
			b.Fatal(err)
		}
		base := s.awaitSize(size)
		removeAdded := func() {
			s.removeAll(slices.DeleteFunc(s.members(), func(m server) bool {
				return slices.ContainsFunc(base, func(kept server) bool { return kept.ID == m.ID })
			}))
			s.awaitSize(size)
		}
		for _, add := range []int{1, 10} {
			var byHeat, byBellows []trial
			direct := map[int][]trial{} // by the number of calls
			for range *runs {
				policy := map[int]string{1: "_one", 10: "_ten"}[add]
				byHeat = append(byHeat, s.time(s.name, size+add, func() { heat.signal("add" + policy) }))
				heat.awaitIdle(size + add)
				heatMemory = max(heatMemory, labMemory(b, "heat-engine")+labMemory(b, "heat-api"))
				heat.signal("remove" + policy)
				heat.awaitIdle(size)

				d := deploy(b, s.policy(fmt.Sprintf("min: 1, max: 100, rules: {up: {alarm: NAME-high, add: %d}}", add), "", ""))
				d.takeOver()
				bellows := d.serve(15 * time.Second)
				byBellows = append(byBellows, s.time(s.tag(), size+add, func() { d.fire(s.name + "-high") }))
				bellowsMemory = max(bellowsMemory, memory(b, strconv.Itoa(bellows.cmd.Process.Pid)))
				bellows.stop()
				removeAdded()

				for _, calls := range slices.Compact([]int{1, add}) {
					direct[calls] = append(direct[calls], s.time(s.tag(), size+add, func() { s.bootInCalls(add, calls) }))
					removeAdded()
				}
			}
			fmt.Printf("+%d on %d: Heat %.2f, Bellows %.2f, Nova in one call %.2f, in one each %.2f\n", add, size, byHeat, byBellows, direct[1], direct[add])
			h, w := median(byHeat), median(byBellows)
			nova := min(median(direct[add]).allActive, median(direct[1]).allActive)
			rows = append(rows, fmt.Sprintf("| +%d on %d | %.2f | %.2f | %.1f | %.1f | %.1f (%.2f) | %.1f (%.2f) |",
				add, size, h.firstCall, w.firstCall, h.firstCall/w.firstCall, nova, h.allActive, h.allActive/nova, w.allActive, w.allActive/nova))
		}
		heat.delete()
		s.removeAll(base)
		s.awaitSize(0)
	}
	fmt.Println("| Step | First call: Heat | Bellows | Times sooner | All ACTIVE: Nova directly | Heat (ratio) | Bellows (ratio) |")
	fmt.Println("|---|--:|--:|--:|--:|--:|--:|")
	fmt.Println(strings.Join(rows, "\n"))
	fmt.Printf("\nMemory: Heat %.0f MiB, Bellows %.0f MiB, a ratio of %.1f.\n", heatMemory, bellowsMemory, heatMemory/bellowsMemory)
}

// takeOver marks the servers as those of the deployment's new store, so that a trial does not time the marking.
func (d *deployment) takeOver() {
	bellows := d.serve(time.Second)
	d.run("take-over")
	bellows.awaitLog(`"outcome":"held"`)
	bellows.stop()
}

func median(trials []trial) trial {
	var first, all []float64
	for _, t := range trials {
		first, all = append(first, t.firstCall), append(all, t.allActive)
	}
	slices.Sort(first)
	slices.Sort(all)
	return trial{first[len(first)/2], all[len(all)/2]}
}

func (s *site) bootInCalls(servers, calls int) {
	var all sync.WaitGroup
	for range calls {
		all.Go(func() {
			if err := s.boot(servers/calls, s.tag()); err != nil {
				s.Error(err)
			}
		})
	}
	all.Wait()
}

// nova-api logs a call when it ends, with its duration.
var createLogged = regexp.MustCompile(`(\d{4}-\S+ \S+) .*"POST /v2.1/servers HTTP/1.1" status: 202 .* time: ([\d.]+)`)

// time gives a signal and waits for size ACTIVE servers with the tag.
func (s *site) time(tag string, size int, signal func()) trial {
	log, err := os.Open(filepath.Join(os.Getenv("LAB_DIR"), "log", "nova-api.log"))
	if err != nil {
		s.Fatal(err)
	}
	defer log.Close()
	if _, err := log.Seek(0, io.SeekEnd); err != nil {
		s.Fatal(err)
	}
	began := time.Now()
	signal()
	// Polling Nova before the first create call would slow the reads that lead up to it.
	var text []byte
	readLog := func() {
		more, err := io.ReadAll(log)
		if err != nil {
			s.Fatal(err)
		}
		text = append(text, more...)
	}
	await(s, 50*time.Millisecond, func() string {
		readLog()
		return unless(createLogged.Match(text), "nova-api logged no create call")
	})
	await(s, 200*time.Millisecond, func() string {
		return unless(s.countActive(tag) == size, "%s has not reached %d", tag, size)
	})
	t := trial{allActive: time.Since(began).Seconds()}

	readLog()
	var starts []float64
	for _, m := range createLogged.FindAllStringSubmatch(string(text), -1) {
		ended, timeErr := time.Parse(time.DateTime, m[1])
		took, numberErr := strconv.ParseFloat(m[2], 64)
		if err := errors.Join(timeErr, numberErr); err != nil {
			s.Fatal(err)
		}
		starts = append(starts, ended.Sub(began).Seconds()-took)
	}
	t.firstCall = max(0, slices.Min(starts)) // The log has whole milliseconds.
	return t
}

func (st stack) signal(policy string) {
	st.call(http.MethodPost, "orchestration", st.path+"/resources/"+policy+"/signal", object{}, nil)
}

// awaitIdle waits until the group has the size and would not drop a signal.
func (st stack) awaitIdle(size int) {
	st.awaitTagged(st.name, size)
	await(st, time.Second, func() string {
		var reply struct {
			Metadata struct {
				Scaling bool `json:"scaling_in_progress"`
			}
		}
		st.call(http.MethodGet, "orchestration", st.path+"/resources/group/metadata", nil, &reply)
		return unless(!reply.Metadata.Scaling, "Heat is still scaling")
	})
}

// labMemory is that of one of the lab's services with its workers.
func labMemory(b *testing.B, service string) float64 {
	record, err := os.ReadFile(filepath.Join(os.Getenv("LAB_DIR"), "run", service+".pid"))
	if err != nil {
		b.Fatal(err)
	}
	pids, err := exec.Command("pgrep", "-g", strings.Fields(string(record))[0]).Output()
	if err != nil {
		b.Fatal(err)
	}
	return memory(b, strings.Fields(string(pids))...)
}

// memory returns the proportional set size in MiB, which counts a shared page once.
func memory(b *testing.B, pids ...string) (mib float64) {
	for _, pid := range pids {
		rollup, err := os.ReadFile("/proc/" + pid + "/smaps_rollup")
		if err != nil {
			b.Fatal(err)
		}
		var kib float64
		_, rest, _ := strings.Cut(string(rollup), "\nPss:")
		if _, err := fmt.Sscan(rest, &kib); err != nil {
			b.Fatal(err)
		}
		mib += kib / 1024
	}
	return mib
}
