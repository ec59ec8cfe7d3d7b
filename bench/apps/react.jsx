// React, React Router and MUI. Data comes by GraphQL POST, signed with the time, so no call can be replayed.
import {
  AppBar,
  Button,
  Card,
  CardContent,
  Chip,
  Container,
  CssBaseline,
  Rating,
  Stack,
  Toolbar,
  Typography,
} from '@mui/material';
import { useEffect, useState } from 'react';
import { createRoot } from 'react-dom/client';
import { BrowserRouter, Link, Outlet, Route, Routes, useParams } from 'react-router';
import { sign } from './sign.js';

function useQuery(query, variables) {
  const [data, setData] = useState();
  const body = JSON.stringify({ query, variables });
  useEffect(() => {
    const time = String(Date.now());
    const headers = { 'content-type': 'application/json', 'x-time': time, 'x-sign': sign(time + body) };
    fetch('/graphql', { method: 'POST', headers, body })
      .then((r) => r.json())
      .then((answer) => setData(answer.data));
  }, [body]);
  return data; // As in many real apps, the last page's data stays on screen until the next arrives.
}

function List() {
  const data = useQuery('query($after: String) { products(after: $after) { ids next } }', {
    after: btoa(`page:${useParams().n}`),
  });
  if (!data) return 'Loading';
  return (
    <main>
      {data.ids.map((id) => (
        <Card key={id}>
          <Link className="product" to={`/item/${id}`}>
            item {id}
          </Link>
        </Card>
      ))}
      {data.next && (
        <Link className="next" to={`/list/${data.next}`}>
          next
        </Link>
      )}
    </main>
  );
}

function Item() {
  const data = useQuery('query($id: Int) { product(id: $id) { title price sku reviews } }', {
    id: Number(useParams().n),
  });
  if (!data) return 'Loading';
  return (
    <main>
      <Typography variant="h1" className="title">
        {data.title}
      </Typography>
      <span className="price">{data.price}</span> <span className="sku">{data.sku}</span>
      {data.reviews.map(({ id, stars, text }) => (
        <Card key={id} className="review">
          <CardContent>
            <Rating value={stars} readOnly />
            <Typography>{text}</Typography>
            <Chip label="verified" />
          </CardContent>
        </Card>
      ))}
    </main>
  );
}

const Frame = () => (
  <>
    <CssBaseline />
    <AppBar position="static">
      <Toolbar>
        <Stack direction="row" flexWrap="wrap">
          {Array.from({ length: 40 }, (_, i) => (
            <Button key={i} color="inherit" href={`/about/${i}`}>
              menu {i}
            </Button>
          ))}
        </Stack>
      </Toolbar>
    </AppBar>
    <Container>
      <Outlet />
    </Container>
  </>
);

createRoot(document.getElementById('root')).render(
  <BrowserRouter basename="/react">
    <Routes>
      <Route element={<Frame />}>
        <Route path="list/:n" element={<List />} />
        <Route path="item/:n" element={<Item />} />
      </Route>
    </Routes>
  </BrowserRouter>,
);
