//! Fits a line with nothing but stubs generated from the protos.

#[allow(dead_code)] // most of the API goes unused here
mod gramian {
    tonic::include_proto!("gramian.v1");
}

use gramian::regression_service_client::RegressionServiceClient;
use gramian::{Column, FitRequest, ModelSpec, Table};

fn numbers(name: &str, values: &[f64]) -> Column {
    Column {
        name: name.into(),
        numbers: values.into(),
        ..Default::default()
    }
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<(), Box<dyn std::error::Error>> {
    let address = std::env::args()
        .nth(1)
        .ok_or("usage: gramian-example HOST:PORT")?;
    let mut client = RegressionServiceClient::connect(format!("http://{address}")).await?;
    let request = FitRequest {
        spec: Some(ModelSpec {
            formula: "y ~ x".into(),
            ..Default::default()
        }),
        table: Some(Table {
            columns: vec![
                numbers("x", &[1.0, 2.0, 3.0, 4.0]),
                numbers("y", &[2.0, 4.0, 3.0, 6.0]),
            ],
        }),
        ..Default::default()
    };
    let fit = client.fit(request).await?.into_inner();
    for coefficient in &fit.summaries[0].coefficients {
        println!("{} {:.2}", coefficient.name, coefficient.estimate());
    }
    Ok(())
}
