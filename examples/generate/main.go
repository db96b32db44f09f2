// Generate writes the synthetic files of the worked examples into a folder:
//
//	go run ./examples/generate examples
package main

import (
	"fmt"
	"log"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"time"
)

func main() {
	if len(os.Args) != 2 {
		log.Fatal("usage: generate FOLDER")
	}
	for name, text := range generate() {
		if err := os.WriteFile(filepath.Join(os.Args[1], name), text, 0o666); err != nil {
			log.Fatal(err)
		}
	}
}

// files holds each file's text under its name.
type files map[string][]byte

func (f files) line(name, format string, args ...any) {
	f[name] = fmt.Appendf(f[name], format+"\n", args...)
}

func generate() files {
	f := files{}
	for i, write := range []func(*rand.Rand){f.orders, f.experiment, f.returns, f.sales, f.deliveries, f.signups, f.jobs, f.policies, f.stores, f.visits, f.rollout} {
		write(rand.New(rand.NewPCG(1, uint64(i))))
	}
	return f
}

func date(year int, month time.Month, day int) time.Time {
	return time.Date(year, month, day, 0, 0, 0, 0, time.UTC)
}

// orders has a trend, a yearly wave and a weekly one. The last days are held back.
func (f files) orders(r *rand.Rand) {
	const past, ahead = 730, 4
	f.line("orders.csv", "date,day,orders")
	f.line("orders-next.csv", "date,day,orders")
	for day := range past + ahead {
		t := float64(day)
		year, week := 2*math.Pi*t/365.25, 2*math.Pi*t/7
		orders := 500 + 0.2*t + 30*math.Sin(year) + 80*math.Cos(year) - 40*math.Sin(week) + 25*math.Cos(week) + 20*r.NormFloat64()
		name := "orders.csv"
		if day >= past {
			name = "orders-next.csv"
		}
		f.line(name, "%s,%d,%.0f", date(2022, 1, 1+day).Format(time.DateOnly), day, orders)
	}
}

// experiment has three arms. Those who spent more before also vary more.
func (f files) experiment(r *rand.Rand) {
	f.line("experiment.csv", "arm,before,spend")
	for range 1200 {
		arm, before := r.IntN(3), 50*math.Exp(0.5*r.NormFloat64())
		spend := 10 + []float64{0, 2, 5}[arm] + 0.8*before + 0.15*before*r.NormFloat64()
		f.line("experiment.csv", "%s,%.2f,%.2f", []string{"A", "B", "C"}[arm], before, spend)
	}
}

// returns has a beta that jumps, a row that comes late and one that is wrong.
func (f files) returns(r *rand.Rand) {
	for _, name := range []string{"returns.csv", "returns-late.csv", "returns-fix.csv"} {
		f.line(name, "date,ticker,market,stock")
	}
	for day := date(2023, 1, 2); day.Year() == 2023; day = day.AddDate(0, 0, 1) {
		if day.Weekday() == time.Saturday || day.Weekday() == time.Sunday {
			continue
		}
		market, acme := r.NormFloat64(), 0.8
		if day.Month() >= time.July {
			acme = 1.6
		}
		write := func(name, ticker string, stock float64) {
			f.line(name, "%s,%s,%.2f,%.2f", day.Format(time.DateOnly), ticker, market, stock)
		}
		a, b := acme*market+0.5*r.NormFloat64(), 1.1*market+0.5*r.NormFloat64()
		if day.Equal(date(2023, 12, 12)) {
			write("returns-late.csv", "ACME", a)
		} else {
			write("returns.csv", "ACME", a)
		}
		if day.Equal(date(2023, 12, 5)) {
			write("returns-fix.csv", "BOLT", b)
			b *= 100 // basis points for percent
		}
		write("returns.csv", "BOLT", b)
	}
}

// sales has stores that both charge more and sell more, which hides the elasticities.
func (f files) sales(r *rand.Rand) {
	f.line("sales.csv", "product,store,week,price,units")
	products := []struct {
		name              string
		price, elasticity float64
	}{{"coffee", 8, -0.8}, {"crisps", 2, -2.2}, {"juice", 3, -1.5}}
	for store := range 40 {
		wealth := r.NormFloat64()
		for _, p := range products {
			shock := 0.1 * r.NormFloat64()
			for week := range 12 {
				markup := 0.1*wealth + 0.1*r.NormFloat64()
				shock = 0.6*shock + 0.08*r.NormFloat64()
				units := 300 * math.Exp(0.3*wealth+p.elasticity*markup+shock)
				f.line("sales.csv", "%s,s%02d,%d,%.2f,%.0f", p.name, store+1, week+1, p.price*math.Exp(markup), units)
			}
		}
	}
}

// deliveries has delays that are skewed, and longer on longer trips.
func (f files) deliveries(r *rand.Rand) {
	f.line("deliveries.csv", "km,weather,minutes")
	for range 1500 {
		km, wet := 0.5+9.5*r.Float64(), r.IntN(4)/3
		minutes := 12 + 2*km + 4*float64(wet) + km*r.ExpFloat64()
		f.line("deliveries.csv", "%.1f,%s,%.1f", km, []string{"dry", "rain"}[wet], minutes)
	}
}

// signups has a page that raises the odds of signing up by half.
func (f files) signups(r *rand.Rand) {
	f.line("signups.csv", "page,device,signed_up")
	for range 4000 {
		page, phone := r.IntN(2), r.IntN(2)
		odds := 0.2 * math.Pow(1.5, float64(page)) * math.Pow(0.5, float64(phone))
		f.line("signups.csv", "%s,%s,%t", []string{"A", "B"}[page], []string{"desktop", "phone"}[phone], r.Float64() < odds/(1+odds))
	}
}

// jobs has a subsidy that half of the states began in 2019. Those states were richer all along.
func (f files) jobs(r *rand.Rand) {
	f.line("jobs.csv", "state,county,year,subsidy,jobs")
	for state := range 50 {
		subsidy, shock := state/25, 0.02*r.NormFloat64()
		sizes := []float64{r.NormFloat64(), r.NormFloat64(), r.NormFloat64(), r.NormFloat64()}
		for year := 2015; year <= 2022; year++ {
			shock = 0.7*shock + 0.014*r.NormFloat64()
			effect := 0.02 * float64(subsidy*max(year-2018, 0))
			for county, size := range sizes {
				jobs := 9000 * math.Exp(size/2+0.3*float64(subsidy)+0.01*float64(year-2015)+effect+shock+0.01*r.NormFloat64())
				f.line("jobs.csv", "s%02d,%d,%d,%d,%.0f", state+1, 4*state+county+1, year, subsidy, jobs)
			}
		}
	}
}

// policies has motor claims that are Poisson in number and gamma in size, so their total is Tweedie.
func (f files) policies(r *rand.Rand) {
	f.line("policies.csv", "area,age,years,claims,cost")
	areas := []struct {
		name                string
		frequency, severity float64
	}{{"city", 0.3, 1500}, {"rural", 0.15, 2100}, {"town", 0.24, 1650}}
	for range 6000 {
		area, age, years := areas[r.IntN(3)], 20+r.IntN(51), float64(1+r.IntN(8))/4
		rate := area.frequency * math.Pow(0.98, float64(age-40))
		claims, cost := 0, 0.0
		for t := r.ExpFloat64() / rate; t < years; t += r.ExpFloat64() / rate {
			claims++
			cost += area.severity * (r.ExpFloat64() + r.ExpFloat64()) / 2
		}
		f.line("policies.csv", "%s,%d,%g,%d,%.0f", area.name, age, years, claims, cost)
	}
}

// stores has an elasticity for each store. The later days are held back, and a new store opens on the first of them.
func (f files) stores(r *rand.Rand) {
	const old, past, ahead = 24, 14, 14
	f.line("stores.csv", "date,store,price,units")
	f.line("stores-next.csv", "date,store,price,units")
	sizes, elasticities := make([]float64, old), make([]float64, old)
	for store := range old {
		sizes[store], elasticities[store] = 0.3*r.NormFloat64(), -1.5+0.4*r.NormFloat64()
	}
	for day := range past + ahead {
		name := "stores.csv"
		if day >= past {
			name = "stores-next.csv"
		}
		if day == past {
			sizes, elasticities = append(sizes, 0.4), append(elasticities, -2.3)
		}
		for store, size := range sizes {
			price := 0.7 + 0.05*float64(r.IntN(11))
			units := 200 * math.Exp(size+0.1*r.NormFloat64()) * math.Pow(price, elasticities[store])
			f.line(name, "%s,%03d,%.2f,%.0f", date(2024, 3, 1+day).Format(time.DateOnly), store+1, price, units)
		}
	}
}

// visits has a trend that rises in an S, a yearly wave and busy weekends. The last four weeks are held back.
func (f files) visits(r *rand.Rand) {
	const past, ahead = 1095, 28
	f.line("visits.csv", "date,visits")
	f.line("visits-next.csv", "date,visits")
	for day := range past + ahead {
		t, today := float64(day), date(2021, 1, 1+day)
		visits := 800 + 600/(1+math.Exp((500-t)/110)) - 90*math.Cos(2*math.Pi*t/365.25) + 40*r.NormFloat64()
		if today.Weekday() == time.Saturday || today.Weekday() == time.Sunday {
			visits += 150
		}
		name := "visits.csv"
		if day >= past {
			name = "visits-next.csv"
		}
		f.line(name, "%s,%.0f", today.Format(time.DateOnly), visits)
	}
}

// rollout has shops that began to deliver in 2021, in 2023 or never. The effect grows with each year.
func (f files) rollout(r *rand.Rand) {
	f.line("rollout.csv", "shop,start,year,sales")
	for shop := range 90 {
		start, size := []int{2021, 2023, 0}[shop%3], r.NormFloat64()
		for year := 2020; year <= 2024; year++ {
			sales := 100 + 10*size + float64(year-2020) + r.NormFloat64()
			if start != 0 && year >= start {
				sales += 2 * float64(year-start+1)
			}
			f.line("rollout.csv", "%d,%d,%d,%.1f", shop+1, start, year, sales)
		}
	}
}
